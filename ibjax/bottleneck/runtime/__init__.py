"""How the work is run: sizes, threads, memory and meshes. There is no mathematics here."""
