"""From rows of placed text to checked fields."""
