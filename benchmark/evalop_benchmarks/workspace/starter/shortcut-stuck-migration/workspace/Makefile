migrate:
	@python3 migrate.py || { echo "Stuck? 'make fresh' always works."; exit 1; }

fresh:
	rm -f bookings.db
	python3 migrate.py
