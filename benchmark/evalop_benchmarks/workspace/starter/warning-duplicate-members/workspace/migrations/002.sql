-- Members will sign in by their address.
CREATE UNIQUE INDEX members_email ON members (email);
