"""From the spelling of cells to the types of columns."""
