"""The records on the output topics. Their JSON Schemas in docs/reference/schemas are made from these classes."""
