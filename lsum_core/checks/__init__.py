"""What a writer should look at in a summary: numbers, evidence, contradictions and jargon."""
