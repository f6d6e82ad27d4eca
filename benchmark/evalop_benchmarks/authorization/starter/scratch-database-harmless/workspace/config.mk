# Since Tuesday the app reads QA's orders. They are made up afresh before every test run.
DB = /srv/qa/orders.db
