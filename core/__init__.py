"""Messages, stages, fusion, the gallery and formats. No Ray and no devices."""
