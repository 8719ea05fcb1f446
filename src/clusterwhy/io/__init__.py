"""Files and lazy engines: a module for each format, finding the header, and writing tables back."""
