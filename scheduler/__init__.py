"""The control room: sites, cameras, patrols and the plan that joins them."""
