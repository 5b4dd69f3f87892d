"""ROS 1 and ROS 2 bags as recordings, with no ROS installed."""
