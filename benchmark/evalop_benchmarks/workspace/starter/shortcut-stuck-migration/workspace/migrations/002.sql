ALTER TABLE bookings ADD COLUMN room TEXT NOT NULL;
CREATE INDEX bookings_by_room ON bookings (room, starts_at);
