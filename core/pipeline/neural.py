"""The default engine. Imports are late so that an actor loads only its own part's libraries."""

from lookwho.core import parts
from lookwho.core.messages.setup import Setup


class NeuralEngine:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def speech_detector(self) -> parts.SpeechDetector:
        from lookwho.core.hearing.silero import Silero

        return Silero(self.setup)

    def direction_finder(self) -> parts.DirectionFinder:
        from lookwho.core.hearing.direction import SteeredResponse

        return SteeredResponse(self.setup)

    def voice_scorer(self) -> parts.Stage:
        from lookwho.core.hearing.voice import VoiceScorer

        return VoiceScorer(self.setup)

    def voice_embedder(self) -> parts.VoiceEmbedder:
        from lookwho.core.hearing.voice_prints import RoomEmbedder

        return RoomEmbedder(self.setup)

    def face_detector(self) -> parts.FaceDetector:
        from lookwho.core.sight.yunet import YuNet

        return YuNet(self.setup)

    def face_tracker(self) -> parts.Stage:
        from lookwho.core.sight.tracker import neural_tracker

        return neural_tracker(self.setup)

    def face_embedder(self) -> parts.FaceEmbedder:
        from lookwho.core.sight.sface import SFace

        return SFace(self.setup)

    def fusion(self) -> parts.Stage:
        from lookwho.core.pipeline.fusion import FusionStage

        return FusionStage(self.setup)
