"""Text to syntax trees and data."""
