"""From folders, tables, arrays and archives to a list of labelled images; and from a file to its pixels."""
