"""DICOM, through pydicom: the modality's own units, with black as the lowest value."""

import io

import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels import apply_color_lut, apply_modality_lut, pixel_array

from imgsweep.errors import UnreadableImage
from imgsweep.reading.decoders.decoded import NO_DATA_NOTE, STACK_NOTE, Decoded, check_size, without

_NEED_A_PLUG_IN = (uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit, *uid.JPEGLSTransferSyntaxes)


def read_dicom(data: bytes) -> Decoded:
    scan = pydicom.dcmread(io.BytesIO(data), force=True)  # older files have no preamble
    if not any(name in scan for name in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
        raise UnreadableImage("a DICOM file with no image")
    if "TransferSyntaxUID" not in scan.file_meta:
        scan.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian  # the standard's default
    check_size(scan.Columns, scan.Rows, scan.SamplesPerPixel)
    frames = int(scan.get("NumberOfFrames") or 1)
    mode = str(scan.PhotometricInterpretation)
    stored = _read_frame(scan, frames // 2, frames)
    notes = [STACK_NOTE] if frames > 1 else []
    if mode == "PALETTE COLOR":
        pixels = apply_color_lut(stored, scan)[..., :3]
    elif scan.SamplesPerPixel > 1:
        pixels = stored
    else:
        pixels = _in_units(stored, scan, frames // 2)
        padding = scan.get("PixelPaddingValue")
        if isinstance(padding, int) and (missing := stored == padding).any():
            pixels = without(pixels, missing)
            notes.append(NO_DATA_NOTE)
    return Decoded(pixels=np.atleast_3d(pixels), format="DICOM", mode=mode, note=" ".join(notes))


def _read_frame(scan: pydicom.Dataset, index: int, frames: int) -> np.ndarray:
    syntax = scan.file_meta.TransferSyntaxUID
    if syntax not in _NEED_A_PLUG_IN:
        return pixel_array(scan, index=index)
    import imagecodecs

    decode = imagecodecs.jpegls_decode if syntax in uid.JPEGLSTransferSyntaxes else imagecodecs.jpeg_decode
    room = bytearray(scan.Rows * scan.Columns * scan.SamplesPerPixel * 2)  # a frame may claim more than the header
    pixels = decode(get_frame(scan.PixelData, index, number_of_frames=frames), out=room)  # type: ignore[arg-type]
    if scan.PhotometricInterpretation.startswith("YBR") and syntax in uid.JPEGLSTransferSyntaxes:
        return pydicom.pixels.convert_color_space(pixels, "YBR_FULL", "RGB")
    if not scan.PixelRepresentation:
        return pixels
    unused = 8 * pixels.itemsize - scan.BitsStored  # JPEG knows no sign, so the highest stored bit is spread
    return (pixels << unused).view(f"i{pixels.itemsize}") >> unused


def _in_units(stored: np.ndarray, scan: pydicom.Dataset, frame: int) -> np.ndarray:
    """Rescaled; and for MONOCHROME1, mirrored within the range that the stored bits allow."""
    rescaling = _rescaling(scan, frame)
    values = _rescaled(stored, rescaling)
    if scan.PhotometricInterpretation != "MONOCHROME1":
        return values
    if stored.dtype.kind == "f":
        return -values
    lowest = -(2 ** (scan.BitsStored - 1)) if scan.PixelRepresentation else 0
    ends = _rescaled(np.array([lowest, lowest + 2**scan.BitsStored - 1], stored.dtype), rescaling)
    return ends.sum(dtype=ends.dtype) - values


def _rescaled(stored: np.ndarray, rescaling: pydicom.Dataset) -> np.ndarray:
    """In float32 where that is exact, as in CT: all that follows then takes half the time."""
    if stored.itemsize <= 2 and "ModalityLUTSequence" not in rescaling and rescaling.get("RescaleSlope") == 1:
        intercept = rescaling.get("RescaleIntercept")
        if isinstance(intercept, float) and intercept.is_integer() and abs(intercept) < 2**23:
            return stored + np.float32(intercept)
    return apply_modality_lut(stored, rescaling)


def _rescaling(scan: pydicom.Dataset, frame: int) -> pydicom.Dataset:
    """Enhanced files keep it with each frame, or once for them all."""
    own = scan.get("PerFrameFunctionalGroupsSequence", [])[frame : frame + 1]
    for group in [*own, *scan.get("SharedFunctionalGroupsSequence", [])]:
        if group.get("PixelValueTransformationSequence"):
            return group.PixelValueTransformationSequence[0]
    return scan
