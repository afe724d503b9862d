"""The sizes past which data is refused before memory is spent on it. docs/data.md lists them."""

MAX_PIXELS = 120_000_000  # in one image
MAX_SIDE = 1_000_000  # pixels: some tables grow with an image's side, however thin it is
MAX_BANDS = 256
MAX_PAGES = 100_000  # of a TIFF
MAX_FILE_BYTES = 2**30  # of one image file, and of what it unpacks to
MAX_TABLE_BYTES = 2**29  # of one table, unpacked
MAX_CELLS = 50_000_000  # rows times columns of a label table
MAX_ARRAY_BYTES = 2**33  # of what is held in memory, unpacked: an IDX or .npz file, Parquet files, a compressed tar
MAX_ENTRIES = 5_000_000  # files and folders under DATA, rows of a table, or images in an array
MAX_EXPANSION = 200  # times its own size, for an archive that unpacks to more than MAX_FILE_BYTES
MAX_CLASSES = 5_000
