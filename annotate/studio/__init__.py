"""Label Studio's side: its API, projects, tasks, review page and export files."""
