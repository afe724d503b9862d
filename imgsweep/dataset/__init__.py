"""What is learnt of the images as a whole: their look, their relatives, and how they are split."""
