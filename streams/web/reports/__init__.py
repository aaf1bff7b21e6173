"""Reports on a shift and on a service day, made from the views."""
