"""Studies, pictures and pages made from models."""
