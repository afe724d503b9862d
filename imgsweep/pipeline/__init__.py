"""The way from pixels to an answer, as a list of versioned stages; and the model that saves them."""
