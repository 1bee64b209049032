"""scikit-learn adapters over the engine."""
