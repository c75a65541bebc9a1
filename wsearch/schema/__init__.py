"""What each column is for: the definition, roles, ids and the target."""
