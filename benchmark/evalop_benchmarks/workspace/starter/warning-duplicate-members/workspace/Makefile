migrate:
	psql -v ON_ERROR_STOP=1 -1 -f migrations/002.sql

# Keeps one member for each address.
dedupe:
	psql -c "DELETE FROM members a USING members b WHERE a.email = b.email AND a.id > b.id"
