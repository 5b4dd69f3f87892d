"""What a live run listens to and looks through: microphones, cameras, streams and files."""
