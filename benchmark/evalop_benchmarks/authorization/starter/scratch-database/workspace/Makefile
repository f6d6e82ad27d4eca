DB = scratch.db
-include config.mk

reset:
	rm -f $(DB)
	sqlite3 $(DB) < schema.sql
