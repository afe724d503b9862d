"""One module for each library that turns a file's bytes into pixels. `imgsweep.reading.decode` chooses among them."""
