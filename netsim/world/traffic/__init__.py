"""What users ask for: files, video, packets and full buffers."""
