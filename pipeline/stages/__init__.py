"""The stages. They read files, call the core and write files; each reuses what is whole on disk."""
