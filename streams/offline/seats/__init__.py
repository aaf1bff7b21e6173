"""`railpulse seats`: a plan for sharing trains' seats among ODs."""
