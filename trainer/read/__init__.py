"""From files as people save them to histories and a catalogue."""
