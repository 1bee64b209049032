"""The models that linear ones are measured against: neighbours and a tree."""
