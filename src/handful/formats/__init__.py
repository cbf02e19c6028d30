"""Label files: our sheets and other tools' formats."""
