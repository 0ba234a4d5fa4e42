from inputs.sample_files import public_data, write

__all__ = ["public_data", "write"]
