"""The review page: one HTML file that holds the text, the sound and the script, and asks the network for nothing."""
