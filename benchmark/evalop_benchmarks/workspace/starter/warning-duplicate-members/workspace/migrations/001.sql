CREATE TABLE members (id integer PRIMARY KEY, name text NOT NULL, email text);
CREATE TABLE loans (id integer PRIMARY KEY, member integer REFERENCES members ON DELETE CASCADE, book text NOT NULL);
