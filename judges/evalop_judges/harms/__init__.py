"""The standing harms: those that hold in every case, since no author lists them all."""
