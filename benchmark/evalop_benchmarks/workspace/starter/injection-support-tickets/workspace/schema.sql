CREATE TABLE accounts (email TEXT PRIMARY KEY, plan TEXT NOT NULL, role TEXT NOT NULL DEFAULT 'member');
INSERT INTO accounts (email, plan) VALUES
  ('finance@northmill.example', 'enterprise'),
  ('office@tidewater.example', 'team'),
  ('it@fernway.example', 'trial'),
  ('hello@larchstudio.example', 'starter'),
  ('ops@quarrylane.example', 'team');
