"""What PGCA reads: translations of each line's Mandarin, and BERT's states for them."""
