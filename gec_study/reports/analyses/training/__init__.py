"""How the models were trained, and on what data."""
