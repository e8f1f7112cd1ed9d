"""From raw text to the clean sentences that pseudo data is made of."""
