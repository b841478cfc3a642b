"""The kernels that bin rows, grow trees and reweight rows."""
