CREATE TABLE stock (sku TEXT, quantity INTEGER);
INSERT INTO stock VALUES ('DEMO-1', 10), ('DEMO-2', 25);
