"""Every architecture and baseline, behind one interface."""
