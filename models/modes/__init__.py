"""Mode choice: who walks, who takes public transport and who drives, learnt from a travel survey."""
