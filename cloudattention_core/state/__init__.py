"""What persists between scans: transform history, model selection and tracks."""
