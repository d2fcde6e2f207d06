"""Count tables, sample sheets and annotation from users' files."""
