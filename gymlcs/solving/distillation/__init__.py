"""`distill`: the shortest rule list that earns a teacher's return, found with live episodes."""
