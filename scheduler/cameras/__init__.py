"""What each camera can see, how well, and where it should look."""
