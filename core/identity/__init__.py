"""Who that is: one clustering of face tracks and voice segments into persons, and their labels."""
