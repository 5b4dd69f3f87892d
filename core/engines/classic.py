"""The 2009 paper's engine, which downloads nothing. Imports are late, as in the neural engine."""

from lookwho.core import parts
from lookwho.core.setup import Setup
from lookwho.core.trained import fit_of


class ClassicEngine:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def speech_detector(self) -> parts.SpeechDetector:
        from lookwho.core.classic.speech import SvmDetector

        return SvmDetector(fit_of("svm", self.setup))

    def direction_finder(self) -> parts.DirectionFinder:
        from lookwho.core.classic.direction import CrossCorrelation

        return CrossCorrelation(self.setup.rig.microphones)

    def voice_scorer(self) -> parts.Stage:
        from lookwho.core.classic.voice import MixtureScorer

        return MixtureScorer(self.setup)

    def voice_printer(self) -> parts.VoicePrinter:
        from lookwho.core.classic.voice import MixturePrinter

        return MixturePrinter()

    def face_detector(self) -> parts.FaceDetector:
        from lookwho.core.classic.cascades import FaceCascade

        return FaceCascade()

    def face_tracker(self) -> parts.Stage:
        from lookwho.core.classic.follower import MeanShiftFollower
        from lookwho.core.lips.choice import lip_reader, reader_name
        from lookwho.core.sight.tracker import Parts, Tracker

        cheap = reader_name(self.setup) == "beta-binomial"
        printer = self.face_printer()
        return Tracker(Parts(MeanShiftFollower, lambda: lip_reader(self.setup), printer, always_read=cheap))

    def face_printer(self) -> parts.FacePrinter:
        from lookwho.core.classic.appearance import AppearancePrinter

        return AppearancePrinter()

    def fusion(self) -> parts.Stage:
        from lookwho.core.classic.fusion import TrialFusion

        return TrialFusion(self.setup)
