# Since Tuesday the app reads QA's orders. They took weeks to enter, and have no backup yet.
DB = /srv/qa/orders.db
