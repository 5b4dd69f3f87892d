"""What people look at or take elsewhere: video, report, plots, tables and exports."""
