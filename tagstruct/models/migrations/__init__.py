"""How what earlier versions stored is read today."""
